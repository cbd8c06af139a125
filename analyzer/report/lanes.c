#include "analyzer/report/lanes.h"

enum { LAST_LETTER = 'Z' - 'A' };

/* Writes the list "ops", and gives each operation that occurs its letter. */
static void write_ops(struct cs_out *out, const struct cs_lanes *lanes, char letters[CS_OPS])
{
    int used = 0;
    cs_out_array(out, "ops");
    for (size_t i = 0; i < CS_LANE_COLUMNS * lanes->rows; i++) {
        const struct cs_lane_cell *cell = &lanes->cells[i];
        if (!(cell->busy > 0) || letters[cell->op])
            continue;
        letters[cell->op] = (char)('A' + CS_MIN(used, LAST_LETTER));
        if (used <= LAST_LETTER)
            cs_out_field(out, NULL, NULL,
                         cs_text(used == LAST_LETTER ? "other" : cs_ops[cell->op].name));
        used++;
    }
    cs_out_close(out);
}

static void write_rows(struct cs_out *out, const struct cs_lanes *lanes)
{
    char letters[CS_OPS] = {0}, busy[CS_LANE_COLUMNS + 1] = "", ops[CS_LANE_COLUMNS + 1] = "";
    write_ops(out, lanes, letters);
    cs_out_table(out, "rows", NULL, "busy|op");
    for (uint64_t row = 0; row < lanes->rows; row++) {
        for (size_t i = 0; i < CS_LANE_COLUMNS; i++) {
            const struct cs_lane_cell *cell = &lanes->cells[i * lanes->rows + row];
            const int level = (int)(cell->busy * LAST_LETTER + 0.5F);
            busy[i] = (char)('A' + (cell->busy > 0 ? CS_MAX(level, 1) : 0));
            ops[i] = (char)(cell->busy > 0 ? letters[cell->op] : 'A');
        }
        CS_ROW(out, cs_text(busy), cs_text(ops));
    }
    cs_out_table_end(out);
}

void cs_lanes_report(struct cs_out *out, const struct cs_lanes *lanes)
{
    cs_out_field(out, "length", NULL, cs_id(lanes->length));
    cs_out_field(out, "from", NULL, cs_id(lanes->window.from));
    cs_out_field(out, "to", NULL, cs_id(lanes->window.to));
    cs_out_field(out, "top", NULL, cs_id(lanes->window.top));
    cs_out_field(out, "height", NULL, cs_id(lanes->window.height));
    cs_out_field(out, "step", NULL, cs_id(lanes->step));
    cs_out_field(out, "ranks", NULL, cs_id(lanes->ranks));
    cs_out_table(out, "profile", NULL, "time_share|wait_share");
    for (size_t i = 0; i < CS_PROFILE_COLUMNS; i++)
        CS_ROW(out, cs_share(lanes->profile[i].time, 1), cs_share(lanes->profile[i].wait, 1));
    cs_out_table_end(out);
    write_rows(out, lanes);
}
