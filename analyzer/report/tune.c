#include "analyzer/report/tune.h"

#include "formats/base/file.h"

#include <math.h>

#define CASE_COLUMNS "collective:collective|ranks:ranks|hosts|bytes:block|matrix|calls|"
#define CASE_VALUES(point)                                                                         \
    cs_text(cs_tuned[(point)->what.op].name), cs_count((point)->what.ranks),                       \
        cs_count((point)->hosts), cs_bytes((point)->what.bytes), cs_id((point)->what.matrix),      \
        cs_if((point)->what.calls, cs_count((point)->what.calls))

void cs_algorithms_report(struct cs_out *out, const struct cs_algorithms *algorithms)
{
    cs_out_table(out, "algorithms", "", "collective:collective|algorithm:id|name:name|needs:needs");
    CS_EACH (algorithm, *algorithms)
        CS_ROW(out, cs_text(cs_tuned[algorithm->op].name), cs_id(algorithm->choice.algorithm),
               cs_text(algorithm->choice.name), cs_text(algorithm->needs));
    cs_out_table_end(out);
}

void cs_traced_calls_report(struct cs_out *out, const struct cs_traced_calls *counts,
                            struct cs_promises known)
{
    static const char *const reasons[CS_TREATMENTS] = {
        [CS_CALL_NO_RULES] = "rules do not reach them",
        [CS_CALL_NOT_CHOSEN] = "not chosen by --op or --ranks",
        [CS_CALL_TOO_WIDE] = "more ranks than this job",
        [CS_CALL_NO_COUNTS] = "empty, or counts unknown",
    };
    cs_out_table(out, "left_out", "Traced calls that are not tuned",
                 "reason:reason|calls:calls|time_s:time of a rank");
    for (enum cs_treatment why = CS_CALL_NO_RULES; why < CS_TREATMENTS; why++)
        if (counts->calls[why])
            CS_ROW(out, cs_text(reasons[why]), cs_count(counts->calls[why]),
                   cs_ns(counts->time_ns[why]));
    cs_out_table_end(out);
    cs_out_gap(out);
    cs_out_field(out, "traced_calls", "traced calls to tune",
                 cs_count(counts->calls[CS_CALL_TUNED]));
    cs_out_field(out, "commutative", NULL, cs_flag(known.commutative));
    cs_out_field(out, "valid_types", NULL, cs_flag(known.valid_types));
    if (known.valid_types)
        cs_out_say(out, "No traced call has an ignored send type, so --valid-types is implied.");
    if (known.commutative)
        cs_out_say(out, "All traced reductions commute, so --commutative is implied.");
}

/* `late` is the label of the cases for which the budget did not suffice. */
static void print_coverage(struct cs_out *out, const struct cs_coverage *coverage, const char *late)
{
    cs_out_field(out, "cases", "cases", cs_count(coverage->measured));
    cs_out_field(out, "out_of_time", coverage->out_of_time ? late : NULL,
                 cs_count(coverage->out_of_time));
    cs_out_field(out, "out_of_memory", coverage->out_of_memory ? "over --memory" : NULL,
                 cs_count(coverage->out_of_memory));
}

void cs_coverage_report(struct cs_out *out, const char *raw, const struct cs_coverage *coverage)
{
    cs_out_field(out, "raw", "measurements", cs_text(raw));
    print_coverage(out, coverage, CS_LEFT_OUT);
}

static struct cs_value latency_of(const struct cs_algorithm_result *entry)
{
    return entry && entry->rounds ? cs_ns(llround(entry->ns.median)) : cs_unknown();
}

static struct cs_value speedup_of(const struct cs_algorithm_result *entry)
{
    return cs_real(round(100 * exp(-entry->contrast.log)) / 100);
}

static struct cs_value threshold_of(const struct cs_algorithm_result *entry)
{
    const double least = exp(cs_least_clear_log(entry->contrast));
    return cs_if(entry->choice.algorithm && isfinite(least), cs_real(round(100 * least) / 100));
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
                 CASE_COLUMNS
                 "lookup_size|algorithm|name:algorithm|latency_s:latency|"
                 "built_in_s:built-in|speedup:speedup|verdict:verdict|other_s|threshold:threshold");
    CS_EACH (point, results->points) {
        const struct cs_case *what = &point->what;
        const struct cs_algorithm_result *built_in = cs_case_result_timed(point, 0);
        const struct cs_algorithm_result *best = cs_case_result_used(point);
        if (best && (point->chosen || all))
            CS_ROW(out, CASE_VALUES(point),
                   cs_bytes(cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT)),
                   cs_id(best->choice.algorithm), cs_text(best->choice.name), latency_of(best),
                   latency_of(built_in), speedup_of(best), cs_text(verdict_of(best)),
                   latency_of(cs_case_result_timed(point, CS_OTHER_COMPONENT)), threshold_of(best));
    }
    cs_out_table_end(out);
}

static void print_detail(struct cs_out *out, const struct cs_results *results, bool shown)
{
    cs_out_table(out, "detail", shown ? "All candidates" : NULL,
                 CASE_COLUMNS
                 "algorithm|name:algorithm|rounds:rounds|latency_s:latency|"
                 "sigma_s:sigma|speedup:speedup|verdict:verdict|needs:needs|threshold:threshold");
    CS_EACH (point, results->points) {
        CS_EACH (entry, point->entries) {
            const struct cs_choice *choice = &entry->choice;
            const bool own = choice->algorithm != CS_OTHER_COMPONENT;
            CS_ROW(out, CASE_VALUES(point), cs_if(own, cs_id(choice->algorithm)),
                   cs_text(choice->name), cs_count(entry->rounds), latency_of(entry),
                   cs_if(entry->rounds, cs_ns(llround(entry->ns.sigma))), speedup_of(entry),
                   cs_text(verdict_of(entry)), cs_text(entry->needs), threshold_of(entry));
        }
    }
    cs_out_table_end(out);
}

/* A large speedup beside the verdict "same" would look like a mistake. */
static void explain_verdicts(struct cs_out *out, const struct cs_results *results, bool detail)
{
    bool shown = false;
    CS_EACH (point, results->points)
        CS_EACH (entry, point->entries)
            shown |= (detail || entry == point->chosen) && entry->choice.algorithm &&
                     strcmp(verdict_of(entry), "same") == 0;
    if (shown)
        cs_out_paragraph(
            out, "",
            "The verdict \"same\" means that no difference was proven: the speedup, or its "
            "inverse, "
            "is not above the threshold. That is 1.05, or more where the times scatter between "
            "rounds. Idle hosts or a longer --time lower it.");
}

static void print_results(struct cs_out *out, const struct cs_results *results, bool detail)
{
    print_best(out, results, detail || out->format != CS_TEXT);
    print_detail(out, results, detail);
    explain_verdicts(out, results, detail);
}

static void print_failures(struct cs_out *out, const struct cs_results *results)
{
    cs_out_table(out, "failures", "Failed", CASE_COLUMNS "name:algorithm|reason:reason");
    CS_EACH (point, results->points)
        CS_EACH (entry, point->entries)
            if (entry->failure)
                CS_ROW(out, CASE_VALUES(point), cs_text(entry->choice.name),
                       cs_text(entry->failure));
    cs_out_table_end(out);
}

static void print_undecided(struct cs_out *out, const struct cs_results *results)
{
    cs_out_table(out, "undecided", "No rule, since one must serve all sizes: raise --time",
                 "collective:collective|ranks:ranks|bytes:not measured from");
    CS_EACH (point, results->points)
        if (point->left_out)
            CS_ROW(out, cs_text(cs_tuned[point->what.op].name), cs_count(point->what.ranks),
                   cs_bytes(point->what.bytes));
    cs_out_table_end(out);
}

static void print_withheld(struct cs_out *out, const size_t counts[CS_TUNED_COUNT])
{
    size_t total = 0;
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

static void print_saving(struct cs_out *out, const struct cs_decision *decision)
{
    const double traced = decision->traced_ns, saving = decision->saving_ns;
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

/* Lists the cases in which the component that the job line excludes beats what replaces it. */
static void print_other_wins(struct cs_out *out, const struct cs_results *results)
{
    cs_out_table(out, "other_wins", "Faster without rules, in the component that outranks tuned",
                 CASE_COLUMNS "name:component|other_s:latency|latency_s:with rules");
    CS_EACH (point, results->points) {
        const struct cs_algorithm_result *other = cs_case_result_timed(point, CS_OTHER_COMPONENT);
        if (other && cs_case_result_other_wins(point))
            CS_ROW(out, CASE_VALUES(point), cs_text(other->choice.name), latency_of(other),
                   latency_of(cs_case_result_used(point)));
    }
    cs_out_table_end(out);
}

/* Prints the line that makes a job use the rules at `path`. It excludes the components that the
 * results show to outrank tuned, or else those in `other`, which may be empty. */
static void print_job_line(struct cs_out *out, const struct cs_results *results, const char *path,
                           const char *other)
{
    print_other_wins(out, results);
    const char *timed = cs_results_other_component(results);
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

void cs_decision_report(struct cs_out *out, const struct cs_results *results,
                        const struct cs_decision *decision, const char *path, bool detail)
{
    print_results(out, results, detail);
    print_failures(out, results);
    print_undecided(out, results);
    print_withheld(out, decision->withheld);
    cs_out_gap(out);
    cs_out_field(out, "rules", "rules", cs_count(decision->rule_count));
    print_saving(out, decision);
    if (!decision->rule_count)
        cs_out_say(out, "No safe algorithm beat the built-in choice by more than the noise.");
    else if (path)
        print_job_line(out, results, path, "");
}

static void print_remarks(struct cs_out *out, const struct cs_verification *v)
{
    const struct cs_promises *recorded = &v->rules.promises;
    cs_out_field(out, "faults", "faults", cs_count(v->remarks.faults));
    cs_out_field(out, "commutative", NULL, cs_flag(v->promises.commutative));
    cs_out_field(out, "regular", NULL, cs_flag(v->promises.regular));
    cs_out_field(out, "valid_types", NULL, cs_flag(v->promises.valid_types));
    if (recorded->commutative || recorded->valid_types)
        cs_out_say(out, "The file is only for programs that keep its promises:%s%s.",
                   recorded->commutative ? " --commutative" : "",
                   recorded->regular       ? " --regular"
                   : recorded->valid_types ? " --valid-types"
                                           : "");
    cs_out_table(out, "remarks", "", "line:line|kind:kind|text:remark");
    CS_EACH (remark, v->remarks)
        CS_ROW(out, cs_id(remark->line), cs_text(remark->fault ? "fault" : "warning"),
               cs_text(remark->text));
    cs_out_table_end(out);
}

/* Rules that keep the built-in choice are listed only if they are ignored. */
static void print_proofs(struct cs_out *out, const struct cs_rules *rules,
                         const struct cs_proofs *proofs)
{
    static const char *const names[] = {
        [CS_PROOF_NEVER_USED] = "never used",
        [CS_PROOF_FEW_RANKS] = "untested: needs more ranks",
        [CS_PROOF_NOT_MATCHED] = "untested: behind an earlier rule, or for another placement",
        [CS_PROOF_NO_SIZE] = "untested: no call has such a size",
        [CS_PROOF_OVER_MEMORY] = "untested: over --memory",
        [CS_PROOF_OBEYED] = "obeyed",
        [CS_PROOF_IGNORED] = "ignored",
    };
    cs_out_field(out, "loaded", "loaded",
                 cs_if(proofs->obeyed || proofs->ignored, cs_flag(proofs->obeyed)));
    if (proofs->ignored && !proofs->obeyed)
        return;
    cs_out_table(
        out, "rules", "Rules",
        "line:line|collective:collective|ranks:ranks|from:from|name:algorithm|proof:proof");
    CS_EACH (block, rules->blocks) {
        for (size_t i = block->first; i < block->first + block->count; i++) {
            const struct cs_rule *rule = &rules->rules.at[i];
            if (rule->choice.algorithm || proofs->at[i] == CS_PROOF_IGNORED)
                CS_ROW(out, cs_id(rule->line), cs_text(cs_tuned[block->op].name),
                       cs_count(block->ranks), cs_bytes(rule->from), cs_text(rule->choice.name),
                       cs_text(names[proofs->at[i]]));
        }
    }
    cs_out_table_end(out);
}

static void print_run(struct cs_out *out, const struct cs_verification *v, bool detail)
{
    const bool failed = v->results.failures;
    print_results(out, &v->results, detail);
    print_failures(out, &v->results);
    cs_out_gap(out);
    print_coverage(out, &v->coverage, "not timed");
    cs_out_field(out, "results_right", "results right",
                 cs_if(failed || v->coverage.ruled, cs_flag(!failed)));
    if (failed)
        return;
    if (!v->coverage.ruled)
        cs_out_say(out, "No result was checked under a rule: none applies to this job's ranks, "
                        "--op and --memory.");
    print_job_line(out, &v->results, v->path, v->other_component);
}

void cs_verification_report(struct cs_out *out, const struct cs_verification *verification,
                            bool detail)
{
    if (!verification->read)
        return;
    print_remarks(out, verification);
    if (verification->remarks.faults)
        return;
    cs_out_gap(out);
    if (!verification->launched)
        cs_out_say(out, "The file was only read. Under a launcher it is also run and timed.");
    if (verification->proofs.at)
        print_proofs(out, &verification->rules, &verification->proofs);
    if (verification->run)
        print_run(out, verification, detail);
}
