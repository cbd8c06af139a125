/* The PNG writer, sums against plain arrays, axes, the shrinking of heat maps, and threads. */
#include "analyzer/analysis/matrix_sum.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/plots/heat.h"
#include "analyzer/plots/png.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

static uint32_t below(uint32_t limit)
{
    static uint64_t turn;
    return (uint32_t)(cs_hash_number(turn++, 6) % limit);
}

/* The rows, each behind its filter byte, which must be Up. To be freed. */
static uint8_t *inflate_png(const struct cs_buf *file, size_t width, size_t height)
{
    uLongf size = (width + 1) * height;
    uint8_t *rows = CS_NEW(uint8_t, size);
    const uint8_t *chunk = cs_xalloc(memmem(file->at, file->count, "IDAT", 4));
    uint32_t length;
    memcpy(&length, chunk - 4, 4);
    assert_int_equal(uncompress(rows, &size, chunk + 4, be32toh(length)), Z_OK);
    assert_int_equal(size, (width + 1) * height);
    for (size_t y = 0; y < height; y++) {
        uint8_t *row = rows + y * (width + 1);
        assert_int_equal(row[0], 2);
        for (size_t x = 1; y && x <= width; x++)
            row[x] += (row - width - 1)[x];
    }
    return rows;
}

static void test_png_holds_its_pixels(CS_UNUSED void **state)
{
    const uint32_t palette[256] = {0};
    for (int round = 0; round < 300; round++) {
        const int width = round ? 1 + (int)below(700) : CS_MOST_PIXELS, stride = width + 3;
        const int height = 1 + (int)below(12);
        uint8_t *pixels = CS_NEW(uint8_t, stride * height);
        for (int i = 0; i < stride * height;) {
            const uint32_t colour = below(256), copies = below(2);
            for (uint32_t n = 1 + below(1 << below(10)); n-- && i < stride * height; i++)
                pixels[i] = copies && i >= stride ? pixels[i - stride] : (uint8_t)colour;
        }
        struct cs_buf file = {0};
        cs_png_put(&file, &(struct cs_raster){pixels, width, height, stride}, palette, 256, "");
        uint8_t *rows = inflate_png(&file, width, height);
        for (int y = 0; y < height; y++)
            assert_memory_equal(rows + y * (width + 1) + 1, pixels + y * stride, width);
        free(rows);
        free(pixels);
        cs_buf_free(&file);
    }
}

enum { RANKS = 200 };

/* Adds random rows on a communicator of some of the ranks, partly out of order. */
static void add_random_matrix(struct cs_matrix_sum *sum, struct cs_comm *comm,
                              uint64_t truth[][RANKS])
{
    uint32_t ranks[RANKS], size = 0;
    for (uint32_t rank = 0, skips = below(2); rank < RANKS; rank++)
        if (!skips || !rank || below(8))
            ranks[size++] = rank;
    for (uint32_t swaps = below(20); swaps--;) {
        const uint32_t a = below(size), b = below(size), rank = ranks[a];
        ranks[a] = ranks[b];
        ranks[b] = rank;
    }
    *comm = (struct cs_comm){.second = CS_NONE};
    struct cs_defs defs = {.groups = {&(struct cs_group){size, ranks}, 1, 1}};
    struct cs_row rows[RANKS];
    struct cs_span spans[RANKS];
    const struct cs_matrix matrix = {&defs, comm, .size = size, .rows.at = rows, .spans.at = spans};
    for (uint32_t member = 0; member < size; member++) {
        const uint32_t first = below(2) * below(size), calls = 1 + below(9);
        spans[member] =
            (struct cs_span){first, first ? 1 + below(size - first) : size, 1 + below(99)};
        rows[member] = (struct cs_row){.spans = {member, member + 1, member + 1}};
        cs_matrix_sum_add_member(sum, &matrix, member, calls);
        for (uint32_t i = 0; i < spans[member].count; i++)
            truth[ranks[member]][ranks[first + i]] += calls * spans[member].bytes;
    }
}

static void test_sum_equals_a_plain_array(CS_UNUSED void **state)
{
    for (size_t count = 1; count <= 16; count++) {
        uint64_t(*truth)[RANKS] = cs_xalloc(calloc(RANKS, sizeof *truth));
        struct cs_comm comms[16];
        struct cs_matrix_sum sum = cs_matrix_sum_create(RANKS);
        struct cs_spans runs = {0};
        for (size_t i = 0; i < count; i++)
            add_random_matrix(&sum, &comms[i], truth);
        for (uint32_t row = 0; row < RANKS; row++) {
            uint64_t cells[RANKS] = {0};
            cs_matrix_sum_row(&sum, row, &runs);
            CS_EACH (run, runs)
                for (uint32_t i = 0; i < run->count; i++)
                    cells[run->first + i] += run->bytes;
            assert_memory_equal(cells, truth[row], sizeof cells);
        }
        free(runs.at);
        free(truth);
        cs_matrix_sum_free(&sum);
    }
}

static void test_axes_hold_their_values(CS_UNUSED void **state)
{
    for (int round = 0; round < 2000; round++) {
        const double high = ldexp(1 + below(1000), (int)below(40));
        const struct cs_axis axes[] = {
            cs_axis_linear(below(4), 0, high, 4, true),
            cs_axis_log(1 + below(2), high / (1 + below(999)), high, 10)};
        for (const struct cs_axis *axis = axes; axis < axes + 2; axis++) {
            assert_true(axis->high >= high * (1 - 1e-8));
            assert_in_range(axis->count, 2, 11);
            for (size_t i = 1; i < axis->count; i++)
                assert_string_not_equal(axis->ticks[i].label.text, axis->ticks[i - 1].label.text);
        }
    }
    assert_string_equal(cs_amount(CS_SIZE, 1536).text, "1.5 KiB");
    assert_string_equal(cs_amount(CS_TIME, 2e6).text, "2 ms");
}

static void test_one_hot_cell_survives_shrinking(CS_UNUSED void **state)
{
    enum { SIZE = 16384, HOT = 1000 };
    const struct cs_picture_spec spec = CS_DEFAULT_PICTURE;
    const struct cs_box box = {100, 100, 584, 584};
    const struct cs_path path = cs_path("%s/plots-%d.png", cs_scratch_folder(), getpid());
    struct cs_error err;
    struct cs_heat heat = {0};
    struct cs_canvas *canvas = cs_canvas_open(spec, &err);
    if (!canvas)
        skip();
    for (uint32_t round = 0; round < 8; round++) {
        const uint32_t row = round < 2 ? round * (SIZE - 1) : below(SIZE);
        const uint32_t column = round < 2 ? row : below(SIZE);
        cs_canvas_begin(canvas, "");
        cs_heat_start(&heat, canvas, box, SIZE, SIZE);
        cs_heat_set(&heat, row, &(struct cs_span){column, 1, HOT}, 1);
        for (uint32_t i = 0; i < SIZE; i++)
            cs_heat_set(&heat, i, &(struct cs_span){0, SIZE, 1}, 1);
        cs_heat_draw(&heat, canvas, box, CS_SIZE, (struct cs_heat_scale){CS_COLOUR_LINEAR, 1, HOT});
        struct cs_buf file = {0};
        assert_int_equal(cs_canvas_save(canvas, path.text, 0, &err), 0);
        assert_int_equal(cs_read_file(path.text, 1 << 24, &file, &err), 0);
        unlink(path.text);
        uint8_t *rows = inflate_png(&file, spec.width, spec.height);
        size_t hot = 0;
        for (int i = 0, side = (int)box.width; i < side * side; i++) {
            const int x = i % side, y = i / side;
            const uint8_t pixel = rows[(y + (int)box.y) * (spec.width + 1) + 1 + x + (int)box.x];
            const double away = hypot(x - box.width * column / SIZE, y - box.height * row / SIZE);
            assert_true(pixel == CS_RAMP || (pixel == CS_COLOURS - 1 && away < 5));
            hot += pixel != CS_RAMP;
        }
        assert_in_range(hot, 4, 9);
        free(rows);
        cs_buf_free(&file);
    }
    cs_heat_free(&heat);
    cs_canvas_close(canvas);
}

struct drawing {
    unsigned number;
    struct cs_buf file; /* stays empty if anything fails */
};

static void *draw_chart(void *data)
{
    struct drawing *drawing = data;
    const struct cs_path path =
        cs_path("%s/plots-%d-%u.png", cs_scratch_folder(), getpid(), drawing->number);
    const double tops[] = {1000, 5000 * drawing->number, 300};
    struct cs_error err;
    struct cs_canvas *canvas = cs_canvas_open(CS_DEFAULT_PICTURE, &err);
    if (!canvas)
        return NULL;
    const struct cs_box space =
        cs_chart_begin(canvas, cs_path("Chart %u", drawing->number).text, "");
    cs_chart_bars(canvas, cs_inset(space, 60, 30, 0, 30),
                  &(struct cs_bars){"Sent", CS_SIZE, 0, 3, .layers = {{"bytes", CS_BLUE, tops}}});
    if (cs_canvas_save(canvas, path.text, 0, &err) == 0)
        cs_read_file(path.text, 1 << 24, &drawing->file, &err);
    unlink(path.text);
    cs_canvas_close(canvas);
    return NULL;
}

static void test_threads_draw_what_one_thread_does(CS_UNUSED void **state)
{
    enum { THREADS = 4 };
    struct cs_error err;
    struct cs_canvas *canvas = cs_canvas_open(CS_DEFAULT_PICTURE, &err);
    if (!canvas)
        skip();
    cs_canvas_close(canvas);
    struct drawing together[THREADS];
    pthread_t threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        together[i] = (struct drawing){.number = i};
        assert_int_equal(pthread_create(&threads[i], NULL, draw_chart, &together[i]), 0);
    }
    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (unsigned i = 0; i < THREADS; i++) {
        struct drawing alone = {.number = i};
        draw_chart(&alone);
        assert_true(alone.file.count > 0);
        assert_int_equal(together[i].file.count, alone.file.count);
        assert_memory_equal(together[i].file.at, alone.file.at, alone.file.count);
        cs_buf_free(&alone.file);
        cs_buf_free(&together[i].file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_png_holds_its_pixels),
        cmocka_unit_test(test_sum_equals_a_plain_array),
        cmocka_unit_test(test_axes_hold_their_values),
        cmocka_unit_test(test_one_hot_cell_survives_shrinking),
        cmocka_unit_test(test_threads_draw_what_one_thread_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
