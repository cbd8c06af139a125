#include "formats/chrome/events.h"

enum { MOST_DIGITS = 20 };

static inline void put(struct cs_chrome *c, const char *text)
{
    cs_put_bytes(&c->stream.text, text, strlen(text));
}

/* printf would take most of the export's time. The last `decimals` digits follow a point. */
static inline void put_decimal(struct cs_chrome *c, uint64_t number, int decimals)
{
    char digits[MOST_DIGITS + 1], *const end = digits + sizeof digits, *at = end;
    for (int i = 0; i < decimals; i++, number /= 10)
        *--at = (char)('0' + number % 10);
    if (decimals)
        *--at = '.';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    cs_put_bytes(&c->stream.text, at, (size_t)(end - at));
}

static inline void put_event(struct cs_chrome *c, const char *phase, const char *name)
{
    if (c->has_event)
        put(c, ",");
    c->has_event = true;
    put(c, "\n{\"ph\":\"");
    put(c, phase);
    put(c, "\",\"pid\":");
    put_decimal(c, c->process, 0);
    put(c, ",\"tid\":");
    put_decimal(c, c->thread, 0);
    put(c, ",\"name\":");
    put(c, name);
}

static void put_time(struct cs_chrome *c, uint64_t time)
{
    put(c, ",\"ts\":");
    put_decimal(c, time, 3);
}

static inline void put_key(struct cs_chrome *c, const char *key)
{
    if (c->has_argument)
        put(c, ",");
    c->has_argument = true;
    put(c, "\"");
    put(c, key);
    put(c, "\":");
}

static void begin_arguments(struct cs_chrome *c)
{
    put(c, ",\"args\":{");
    c->has_argument = false;
}

int cs_chrome_open(struct cs_chrome *c, const struct cs_team *team, const char *path,
                   struct cs_error *err)
{
    *c = (struct cs_chrome){.has_event = team->rank > 0};
    if (cs_text_stream_open(&c->stream, team, path, err) < 0)
        return -1;
    if (team->rank == 0)
        put(c, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    return 0;
}

int cs_chrome_close(struct cs_chrome *c, int status, struct cs_error *err)
{
    return cs_text_stream_close(&c->stream, "\n]}\n", status, err);
}

static void put_name(struct cs_chrome *c, const char *kind, const char *json)
{
    put_event(c, "M", kind);
    begin_arguments(c);
    cs_chrome_json(c, "name", json);
    cs_chrome_end(c);
}

void cs_chrome_name_process(struct cs_chrome *c, const char *json)
{
    put_name(c, "\"process_name\"", json);
    put_event(c, "M", "\"process_sort_index\"");
    begin_arguments(c);
    cs_chrome_number(c, "sort_index", c->process);
    cs_chrome_end(c);
}

void cs_chrome_name_thread(struct cs_chrome *c, const char *json)
{
    put_name(c, "\"thread_name\"", json);
}

void cs_chrome_begin(struct cs_chrome *c, const char *json, const char *category, uint64_t start,
                     uint64_t end)
{
    put_event(c, "X", json);
    put(c, ",\"cat\":\"");
    put(c, category);
    put(c, "\"");
    put_time(c, start);
    put(c, ",\"dur\":");
    put_decimal(c, end - start, 3);
    begin_arguments(c);
}

void cs_chrome_json(struct cs_chrome *c, const char *key, const char *json)
{
    put_key(c, key);
    put(c, json);
}

void cs_chrome_number(struct cs_chrome *c, const char *key, uint64_t number)
{
    put_key(c, key);
    put_decimal(c, number, 0);
}

void cs_chrome_microseconds(struct cs_chrome *c, const char *key, uint64_t ns)
{
    put_key(c, key);
    put_decimal(c, ns, 3);
}

void cs_chrome_numbered(struct cs_chrome *c, const char *key, const char *json, uint64_t number)
{
    put_key(c, key);
    cs_put_bytes(&c->stream.text, json, strlen(json) - 1);
    put(c, ":");
    put_decimal(c, number, 0);
    put(c, "\"");
}

void cs_chrome_end(struct cs_chrome *c)
{
    put(c, "}}");
}

void cs_chrome_instant(struct cs_chrome *c, const char *json, uint64_t time)
{
    put_event(c, "i", json);
    put_time(c, time);
    put(c, ",\"s\":\"t\"}");
}

void cs_chrome_flow(struct cs_chrome *c, bool head, uint64_t id, uint64_t time)
{
    /* A string, since JavaScript would round a number of 64 bits. */
    char hex[17] = "";
    for (size_t i = 0; i < 16; i++)
        hex[i] = "0123456789abcdef"[id >> 4 * i & 15];
    put_event(c, head ? "f" : "s", "\"message\"");
    put_time(c, time);
    if (head)
        put(c, ",\"bp\":\"e\"");
    put(c, ",\"cat\":\"p2p\",\"id\":\"0x");
    cs_put_bytes(&c->stream.text, hex, 16);
    put(c, "\"}");
}
