// One pass of a radix sort is these three kernels. Each row is cut into tiles, and a run of tiles
// is a part. Two tables have a column for each digit: `table` has a line for each part and one
// more for each row, and `tile_table` has a line for each tile.

// Fills a part's line with the number of its elements that have each digit or a lower one, and a
// tile's line with the number before it in its part that have each digit.
KERNEL count_digits(
    index_t first_group,
    global const word_t *from, ulong from_start, global index_t *table, ulong table_start,
    ulong tile_table_start, index_t len, index_t parts, index_t part_tiles, uint shift, SCALARS)
{
    local ranks_t ranks;
    const index_t group = group_number(first_group);
    const index_t row = group / parts, part = group % parts, tiles = (len + TILE - 1) / TILE;
    const index_t end = min((part + 1) * part_tiles, tiles);
    global ushort *tile_table = (global ushort *)table + tile_table_start + (ulong)row * tiles * DIGITS;
    from += from_start + row * len;
    clear_counters(&ranks);
    for (index_t number = part * part_tiles; number < end; ++number) {
        const uint filled = (uint)min(len - number * TILE, (index_t)TILE);
        word_t items[ITEMS];
        LOAD_TILE(items, from + number * TILE, filled);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < SHARE; ++k) {
            uint before = 0;
            for (uint team = 0; team < TEAMS; ++team) {
                before += ranks.counters[team][OWN_DIGIT(k)];
            }
            tile_table[(ulong)number * DIGITS + OWN_DIGIT(k)] = (ushort)before;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM(i) tally(&ranks, DIGIT(items[i], shift));
    }
    uint bounds[SHARE + 1];
    share_out_slots(&ranks, bounds);
    table += table_start + (ulong)(group + row) * DIGITS;
    for (uint k = 0; k < SHARE; ++k) {
        table[OWN_DIGIT(k)] = bounds[k + 1];
    }
}

// Replaces each entry of `table` by the sum of those above it. A column is shared by `slices` work-items.
KERNEL sum_counts(
    ulong first_group, global index_t *table, ulong table_start, index_t parts, uint slices)
{
    local index_t sums[GROUP];
    const uint across = GROUP / slices, slice = ID / across;
    const ulong column = (first_group + get_group_id(0)) * across + ID % across;
    const index_t share = (parts + slices - 1) / slices;
    const index_t first = min(slice * share, parts), end = min(first + share, parts);
    table += table_start + column / DIGITS * (parts + 1) * DIGITS + column % DIGITS;
    index_t sum = 0;
    #pragma unroll 8
    for (index_t part = first; part < end; ++part) {
        sum += table[part * DIGITS];
    }
    sums[ID] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (uint earlier = ID % across; earlier < ID; earlier += across) {
        sum += sums[earlier];
    }
    // Several loads are under way at once.
    for (index_t part = first; part < end; part += 8) {
        index_t counts[8];
        for (uint i = 0; i < 8; ++i) {
            counts[i] = part + i < end ? table[(part + i) * DIGITS] : 0;
        }
        for (uint i = 0; i < 8; ++i) {
            if (part + i < end) {
                table[(part + i) * DIGITS] = sum;
            }
            sum += counts[i];
        }
    }
    if (slice == slices - 1) {
        table[parts * DIGITS] = sum;
    }
}

// Orders a tile by the digit in local memory, so that it is written in runs. Each group has one
// tile, so that the runs which share a cache line are written at nearly the same time.
KERNEL scatter_digits(
    index_t first_group,
    global const word_t *from, ulong from_start, global const index_t *table, ulong table_start,
    ulong tile_table_start, index_t len, index_t parts, index_t part_tiles, uint shift,
    global word_t *to, ulong to_start,
#if POSITIONS
    global const position_t *from_positions, ulong from_positions_start,
    global position_t *to_positions, ulong to_positions_start,
#endif
    SCALARS)
{
    local ranks_t ranks;
    local word_t tile[TILE];
    // For each digit, how far its elements go from their slots.
    local index_t distances[DIGITS];
    const index_t group = group_number(first_group), tiles = (len + TILE - 1) / TILE;
    const index_t row = group / tiles, number = group % tiles, start = number * TILE;
    const uint filled = (uint)min(len - start, (index_t)TILE);
    word_t items[ITEMS];
    LOAD_TILE(items, from + from_start + row * len + start, filled);
#if POSITIONS
    local position_t tile_positions[TILE];
    position_t positions[ITEMS];
    from_positions += from_positions_start + row * len + start + SLOT(0);
    EACH_ITEM(i) {
        const bool has_moved = shift > 0 && SLOT(i) < filled;
        positions[i] = has_moved ? from_positions[i * TEAM] : (position_t)(start + SLOT(i));
    }
#endif

    // An element goes after all with a lower digit, and those with its own in earlier tiles.
    global const ushort *in_part = (global const ushort *)table + tile_table_start + (ulong)group * DIGITS;
    table += table_start + (ulong)row * (parts + 1) * DIGITS;
    global const index_t *before = table + number / part_tiles * DIGITS, *all = table + parts * DIGITS;
    index_t firsts[SHARE];
    for (uint k = 0; k < SHARE; ++k) {
        const uint digit = OWN_DIGIT(k);
        firsts[k] = before[digit] + in_part[digit] + (digit > 0 ? all[digit - 1] - before[digit - 1] : 0);
    }

    clear_notes(&ranks);
    clear_counters(&ranks);
    EACH_ITEM(i) tally(&ranks, DIGIT(items[i], shift));
    uint bounds[SHARE + 1];
    share_out_slots(&ranks, bounds);
    for (uint k = 0; k < SHARE; ++k) {
        distances[OWN_DIGIT(k)] = row * len + firsts[k] - bounds[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM(i) {
        const uint slot = claim_slot(&ranks, DIGIT(items[i], shift));
        tile[slot] = items[i];
#if POSITIONS
        tile_positions[slot] = positions[i];
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const unsigned_index_t last = (row + 1) * len - 1;
    EACH_ITEM(i) {
        const uint slot = i * GROUP + ID;
        const word_t item = tile[slot];
        // If an earlier kernel has failed, the tables may hold anything.
        const index_t place = min((unsigned_index_t)(distances[DIGIT(item, shift)] + slot), last);
        if (slot < filled) {
#if POSITIONS
            if (shift + DIGIT_BITS == BITS) {
                ((global output_t *)to)[place] = tile_positions[slot];
            } else {
                to[to_start + place] = item;
                to_positions[to_positions_start + place] = tile_positions[slot];
            }
#else
            to[to_start + place] = item;
#endif
        }
    }
}
