//! What a device keeps for Fourier transforms: their tables, and which lengths have programs of their own.

use std::any::Any;
use std::sync::Arc;

use crate::dtype::DType;

/// Tables are dropped, the oldest first, while there are more than the first number, or more than the
/// second and they have too many bytes. So one transform's tables stay, however large they are.
const MOST_TABLES: usize = 1024;
const FEWEST_TABLES: usize = 8;
const MOST_BYTES: usize = 64 << 20;

/// The first lengths get programs of their own at once, and the others once they have had so many points.
const FIRST_LENGTHS: usize = 12;
const MANY_POINTS: usize = 1 << 24;
/// A launch counts as at least this many.
const LEAST_POINTS: usize = 1 << 14;

/// The kind of a table, its type, and the numbers that it is made from.
pub type TableKey = (&'static str, DType, [usize; 4]);

#[derive(Default)]
pub(crate) struct Transforms {
    /// Each is some memory with its bytes, and the latest is last.
    pub tables: Vec<(TableKey, Arc<dyn Any + Send + Sync>, usize)>,
    /// The radices of each length that has been met, and the points that it has had. They are bounded, since
    /// only a few hundred lengths fit one kernel.
    pub lengths: Vec<(u64, usize)>,
}

impl Transforms {
    /// A table, which is dropped unless it `is_good`.
    pub fn table<T: Any + Send + Sync>(
        &mut self,
        key: TableKey,
        is_good: fn(&T) -> bool,
    ) -> Option<Arc<T>> {
        let found = self.tables.iter().rposition(|table| table.0 == key)?;
        let entry = self.tables.remove(found);
        let table = entry.1.clone().downcast().ok().filter(|table| is_good(table))?;
        self.tables.push(entry);
        Some(table)
    }

    pub fn keep(&mut self, key: TableKey, table: Arc<dyn Any + Send + Sync>, bytes: usize) {
        self.tables.push((key, table, bytes));
        let mut bytes: usize = self.tables.iter().map(|table| table.2).sum();
        while self.tables.len() > if bytes > MOST_BYTES { FEWEST_TABLES } else { MOST_TABLES } {
            bytes -= self.tables.remove(0).2;
        }
    }

    /// Counts a launch, and says whether its length is worth a program.
    pub fn is_favoured(&mut self, radices: u64, points: usize) -> bool {
        let at = self.lengths.iter().position(|length| length.0 == radices).unwrap_or_else(|| {
            self.lengths.push((radices, 0));
            self.lengths.len() - 1
        });
        let count = &mut self.lengths[at].1;
        *count = count.saturating_add(points.max(LEAST_POINTS));
        at < FIRST_LENGTHS || *count >= MANY_POINTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_used_longest_ago_go_first_and_the_last_few_stay() {
        let (mut all, key) = (Transforms::default(), |number| ("roots", DType::INDEX, [number; 4]));
        for number in 0..20 {
            all.keep(key(number), Arc::new(number), MOST_BYTES / 10);
            assert_eq!(all.table::<usize>(key(0), |_| true), Some(Arc::new(0)));
        }
        assert_eq!((all.tables.len(), all.table::<usize>(key(10), |_| true)), (10, None));
        all.keep(key(20), Arc::new(20), 2 * MOST_BYTES);
        assert_eq!(all.tables.len(), FEWEST_TABLES);
        assert_eq!(
            (all.table::<usize>(key(20), |_| false), all.table::<usize>(key(20), |_| true)),
            (None, None)
        );
    }
}
