// Each group takes as many whole rows as fit its tile, and reads them before it writes any.

// An element's place is the number of those in its row that belong before it.
KERNEL compare_rows(
    index_t first_group, global const word_t *from, ulong from_start, global output_t *to,
    index_t size, index_t row_len, index_t group_len, SCALARS)
{
    local word_t keys[TILE];
    const index_t first = group_number(first_group) * group_len;
    const uint len = (uint)row_len, filled = (uint)min(group_len, size - first);
    word_t items[ITEMS];
    LOAD_TILE(items, from + from_start + first, filled);
    EACH_ITEM(i) keys[SLOT(i)] = KEY(items[i]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    EACH_ITEM(i) {
        if (SLOT(i) < filled) {
            const uint own = SLOT(i) % len, start = SLOT(i) - own;
            const word_t key = KEY(items[i]);
            uint before = 0;
            for (uint other = 0; other < len; ++other) {
                const word_t rival = keys[start + other];
                before += (uint)((rival < key) | ((rival == key) & (other < own)));
            }
            to[first + start + before] = OUTPUT(items[i], own);
        }
    }
}

// A radix sort in local memory, whose last digit is the number of the row.
KERNEL sort_rows(
    index_t first_group, global const word_t *from, ulong from_start, global output_t *to,
    index_t size, index_t row_len, index_t group_len, SCALARS)
{
    local ranks_t ranks;
    local word_t tile[TILE];
    local ushort tile_origins[TILE];
    const index_t first = group_number(first_group) * group_len;
    const uint len = (uint)row_len, filled = (uint)min(group_len, size - first);
    word_t items[ITEMS];
    uint origins[ITEMS];
    LOAD_TILE(items, from + from_start + first, filled);
    EACH_ITEM(i) origins[i] = SLOT(i);
    clear_notes(&ranks);
    const uint end = filled > len ? BITS + DIGIT_BITS : BITS;
    for (uint shift = 0; shift < end; shift += DIGIT_BITS) {
        uint digits[ITEMS], bounds[SHARE + 1];
        if (shift < BITS) {
            EACH_ITEM(i) digits[i] = DIGIT(items[i], shift);
        } else {
            EACH_ITEM(i) digits[i] = min(origins[i] / len, (uint)DIGITS - 1);
        }
        clear_counters(&ranks);
        EACH_ITEM(i) tally(&ranks, digits[i]);
        share_out_slots(&ranks, bounds);
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM(i) {
            const uint slot = claim_slot(&ranks, digits[i]);
            tile[slot] = items[i];
            tile_origins[slot] = (ushort)origins[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_ITEM(i) {
            items[i] = tile[SLOT(i)];
            origins[i] = tile_origins[SLOT(i)];
        }
    }
    EACH_ITEM(i) {
        if (SLOT(i) < filled) {
            to[first + SLOT(i)] = OUTPUT(items[i], origins[i] % len);
        }
    }
}
