//! Divides a work-group into sub-groups, each of which shares the steps of one row.

use super::code::Code;
use super::design::WARP;
use super::index::Index;

impl Code<'_> {
    /// Whether a group is made of warps, whose work-items can pass values to one another.
    pub fn has_warps(self) -> bool {
        self.draft.tuning.has_warps(self.draft.target)
    }
}

/// Where a work-item stands. These sub-groups are the schedule's own, and not a driver's.
#[derive(Clone, Copy)]
pub struct SubGroup<'b> {
    /// The work-item's number in its group, and in its sub-group.
    pub item: Index<'b>,
    pub id: Index<'b>,
    /// The work-items of a sub-group, and how far apart they are in the group.
    pub size: Index<'b>,
    pub spacing: Index<'b>,
    /// The sub-group's number, and the number of sub-groups.
    pub number: Index<'b>,
    pub count: Index<'b>,
}

impl<'b> SubGroup<'b> {
    /// The whole group as one sub-group.
    pub fn whole(code: Code<'b>) -> SubGroup<'b> {
        let (item, size) = (code.item(code.index_type()), code.index(code.group_size()));
        let (zero, one) = (code.index(0), code.index(1));
        SubGroup { item, id: item, size, spacing: one, number: zero, count: one }
    }

    /// Each work-item by itself.
    pub fn single(code: Code<'b>) -> SubGroup<'b> {
        let SubGroup { item, size, spacing: one, number: zero, .. } = SubGroup::whole(code);
        SubGroup { item, id: zero, size: one, spacing: one, number: item, count: size }
    }

    /// `1 << shift` neighbouring work-items go along memory. So they are in different sub-groups
    /// if that runs along a kept axis, and otherwise in the same.
    pub fn new(code: Code<'b>, shift: Index<'b>, along_kept: bool) -> SubGroup<'b> {
        let whole = SubGroup::whole(code);
        if code.group_size() == 1 {
            return whole;
        }
        let (item, along) = (whole.item, code.index(1) << shift);
        let (near, far) = ((item & (along - 1), along), (item >> shift, whole.size >> shift));
        let ((id, size), (number, count)) = if along_kept { (far, near) } else { (near, far) };
        SubGroup {
            item,
            id: id.named("sub_id"),
            size: size.named("sub_size"),
            spacing: if along_kept { count } else { whole.spacing },
            number: number.named("sub_group"),
            count: count.named("sub_groups"),
        }
    }

    /// A sub-group as its parts that lie within a warp, and as the work-items that have the same
    /// place in each of those. Only parts of neighbours have a number.
    pub fn by_warps(self) -> (SubGroup<'b>, SubGroup<'b>) {
        let lanes = (self.spacing.max(WARP) / self.spacing).min(self.size).named("lanes");
        let (warp, spacing) = ((self.id / lanes).named("warp"), self.spacing * lanes);
        let within =
            SubGroup { id: self.id & (lanes - 1), size: lanes, number: self.item / lanes, ..self };
        (within, SubGroup { id: warp, size: self.size / lanes, spacing, ..self })
    }

    /// The number in the group of another work-item of this sub-group.
    pub fn item_of(self, id: Index<'b>) -> Index<'b> {
        self.item + (id - self.id) * self.spacing
    }
}
