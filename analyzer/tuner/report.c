#include "analyzer/tuner/report.h"

#include "analyzer/tuner/decide.h"
#include "formats/base/file.h"

#include <math.h>

#define CASE_COLUMNS "collective:collective|ranks:ranks|hosts|bytes:block|matrix|calls|"
#define CASE_VALUES(point)                                                                         \
    cs_text(cs_tuned[(point)->what.op].name), cs_count((point)->what.ranks),                       \
        cs_count((point)->hosts), cs_bytes((point)->what.bytes), cs_id((point)->what.matrix),      \
        cs_if((point)->what.calls, cs_count((point)->what.calls))

void cs_report_coverage(struct cs_out *out, const struct cs_measuring *measure)
{
    cs_out_field(out, "cases", "cases", cs_count(measure->measured));
    const char *late = measure->rules ? "not timed" : CS_LEFT_OUT;
    cs_out_field(out, "out_of_time", measure->out_of_time ? late : NULL,
                 cs_count(measure->out_of_time));
    cs_out_field(out, "out_of_memory", measure->out_of_memory ? "over --memory" : NULL,
                 cs_count(measure->out_of_memory));
}

static struct cs_value latency_of(const struct cs_algorithm_result *entry)
{
    return entry && entry->rounds ? cs_ns(llround(entry->ns.median)) : cs_unknown();
}

static struct cs_value speedup_of(const struct cs_algorithm_result *entry)
{
    return cs_real(round(100 * exp(-entry->contrast.log)) / 100);
}

static const char *verdict_of(const struct cs_algorithm_result *entry)
{
    if (entry->failure)
        return "failed";
    if (isinf(entry->contrast.noise))
        return "too few rounds";
    return cs_faster(entry->contrast) ? "faster" : cs_slower(entry->contrast) ? "slower" : "same";
}

static void print_best(struct cs_out *out, const struct cs_results *results, bool all)
{
    cs_out_table(out, "best", "Choices against the built-in one",
                 CASE_COLUMNS "lookup_size|algorithm|name:algorithm|latency_s:latency|"
                              "built_in_s:built-in|speedup:speedup|verdict:verdict|other_s");
    CS_EACH (point, results->points) {
        const struct cs_case *what = &point->what;
        const struct cs_algorithm_result *built_in = cs_case_result_timed(point, 0);
        const struct cs_algorithm_result *best = point->chosen ? point->chosen : built_in;
        if (best && (point->chosen || all))
            CS_ROW(out, CASE_VALUES(point),
                   cs_bytes(cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT)),
                   cs_id(best->choice.algorithm), cs_text(best->choice.name), latency_of(best),
                   latency_of(built_in), speedup_of(best), cs_text(verdict_of(best)),
                   latency_of(cs_case_result_timed(point, CS_OTHER_COMPONENT)));
    }
    cs_out_table_end(out);
}

static void print_detail(struct cs_out *out, const struct cs_results *results,
                         struct cs_promises promises, bool shown)
{
    cs_out_table(out, "detail", shown ? "All candidates" : NULL,
                 CASE_COLUMNS "algorithm|name:algorithm|rounds:rounds|latency_s:latency|"
                              "sigma_s:sigma|speedup:speedup|verdict:verdict|needs:needs");
    CS_EACH (point, results->points) {
        CS_EACH (entry, point->entries) {
            const struct cs_choice *choice = &entry->choice;
            const bool own = choice->algorithm != CS_OTHER_COMPONENT;
            CS_ROW(out, CASE_VALUES(point), cs_if(own, cs_id(choice->algorithm)),
                   cs_text(choice->name), cs_count(entry->rounds), latency_of(entry),
                   cs_if(entry->rounds, cs_ns(llround(entry->ns.sigma))), speedup_of(entry),
                   cs_text(verdict_of(entry)),
                   cs_text(own ? cs_safety_needs(point->what.op, choice, promises) : NULL));
        }
    }
    cs_out_table_end(out);
}

void cs_report_results(struct cs_out *out, const struct cs_results *results,
                       struct cs_promises promises, bool detail)
{
    print_best(out, results, detail || out->format != CS_TEXT);
    print_detail(out, results, promises, detail);
}

size_t cs_report_failures(struct cs_out *out, const struct cs_results *results)
{
    size_t count = 0;
    cs_out_table(out, "failures", "Failed", CASE_COLUMNS "name:algorithm|reason:reason");
    CS_EACH (point, results->points) {
        CS_EACH (entry, point->entries) {
            if (!entry->failure)
                continue;
            CS_ROW(out, CASE_VALUES(point), cs_text(entry->choice.name), cs_text(entry->failure));
            count++;
        }
    }
    cs_out_table_end(out);
    return count;
}

void cs_report_undecided(struct cs_out *out, const struct cs_results *results)
{
    cs_out_table(out, "undecided", "No rule, since one must serve all sizes: raise --time",
                 "collective:collective|ranks:ranks|bytes:not measured from");
    CS_EACH (point, results->points)
        if (point->left_out)
            CS_ROW(out, cs_text(cs_tuned[point->what.op].name), cs_count(point->what.ranks),
                   cs_bytes(point->what.bytes));
    cs_out_table_end(out);
}

void cs_report_withheld(struct cs_out *out, const struct cs_rules *possible)
{
    uint64_t counts[CS_TUNED_COUNT] = {0}, total = 0;
    CS_EACH (block, possible->blocks)
        for (size_t i = 0; i < block->count && cs_safety_reads_type(block->op); i++)
            counts[block->op] += possible->rules.at[block->first + i].choice.algorithm != 0;
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        total += counts[op];
    cs_out_table(out, "withheld", "Faster, but withheld", "collective:collective|rules:rules");
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        if (counts[op])
            CS_ROW(out, cs_text(cs_tuned[op].name), cs_count(counts[op]));
    cs_out_table_end(out);
    if (total)
        cs_out_paragraph(
            out, "",
            "These would crash a program that passes 0 or an unset variable as an ignored send "
            "type, as with "
            "MPI_IN_PLACE. If yours passes MPI_DATATYPE_NULL or a real type, decide again: "
            "collscope tune --valid-types -o RULES MEASUREMENTS.csv");
}

void cs_report_saving(struct cs_out *out, const struct cs_results *results)
{
    double traced = 0, saving = 0;
    CS_EACH (point, results->points) {
        traced += (double)point->what.traced_ns;
        saving += cs_saving_ns(point);
    }
    if (!traced)
        return;
    cs_out_field(out, "traced_s", NULL, cs_ns(traced));
    cs_out_field(out, "expected_saving_s", NULL, cs_ns(llround(saving)));
    cs_out_say(out, "Expected saving: %s of the %s that a rank spent in these calls (%s).",
               CS_WORD(cs_ns(saving)), CS_WORD(cs_ns(traced)), CS_WORD(cs_share(saving, traced)));
}

static void put_quoted(struct cs_buf *line, const char *text)
{
    cs_buf_printf(line, "'");
    for (; *text; text++)
        cs_buf_printf(line, *text == '\'' ? "'\\'%c" : "%c", *text);
    cs_buf_printf(line, "'");
}

/* Keeps what the user already excludes. */
static void put_exclusion(struct cs_buf *line, const char *other)
{
    const char *present = getenv("OMPI_MCA_coll");
    const bool excludes = present && present[0] == '^';
    struct cs_path list = cs_path("%s%s%s", excludes ? present : "^", excludes ? "," : "", other);
    for (char *plus = list.text; (plus = strchr(plus, '+'));)
        *plus = ',';
    cs_buf_printf(line, " OMPI_MCA_coll=");
    put_quoted(line, list.text);
}

/* Lists the cases in which the component that the job line excludes beats what replaces it.
 * Returns its name, or NULL if there is none. */
static const char *print_other_wins(struct cs_out *out, const struct cs_results *results)
{
    const char *name = NULL;
    cs_out_table(out, "other_wins", "Faster without rules, in the component that outranks tuned",
                 CASE_COLUMNS "name:component|other_s:latency|latency_s:with rules");
    CS_EACH (point, results->points) {
        const struct cs_algorithm_result *other = cs_case_result_timed(point, CS_OTHER_COMPONENT);
        const struct cs_algorithm_result *best =
            point->chosen ? point->chosen : cs_case_result_timed(point, 0);
        if (!other || !best)
            continue;
        name = name && strlen(name) > strlen(other->choice.name) ? name : other->choice.name;
        if (cs_faster((struct cs_contrast){other->contrast.log - best->contrast.log,
                                           hypot(other->contrast.noise, best->contrast.noise)}))
            CS_ROW(out, CASE_VALUES(point), cs_text(other->choice.name), latency_of(other),
                   latency_of(best));
    }
    cs_out_table_end(out);
    return name;
}

void cs_report_job_line(struct cs_out *out, const struct cs_results *results, const char *path,
                        const char *other)
{
    const char *timed = print_other_wins(out, results);
    other = timed ? timed : *other ? other : NULL;
    struct cs_buf line = {0};
    cs_buf_printf(&line, "export OMPI_MCA_coll_tuned_use_dynamic_rules=1 "
                         "OMPI_MCA_coll_tuned_dynamic_rules_filename=");
    put_quoted(&line, cs_path_absolute(path).text);
    cs_out_gap(out);
    if (other) {
        put_exclusion(&line, other);
        cs_out_say(out, "Here %s outranks tuned and would bypass the rules, so this excludes it.",
                   other);
    }
    cs_out_field(out, "other_component", NULL, cs_text(other));
    cs_out_field(out, "job_line", NULL, cs_text(cs_buf_text(&line)));
    cs_out_say(out, "Add to the job script, before mpirun or srun:");
    cs_out_say(out, "  %s", cs_buf_text(&line));
    cs_buf_free(&line);
}
