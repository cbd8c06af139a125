#include "formats/profiler/files.h"

#include "formats/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>

const enum cs_op cs_profiler_ops[CS_PROFILER_OPS] = {CS_OP_alltoallv, CS_OP_alltoall,
                                                     CS_OP_allgatherv};

/* Capitals stand for the operation, lead, communicator, job and number. */
static const char *const templates[CS_PROFILER_KINDS] = {
    "profile_O_jobJ.rankL.md",
    "O_locations_commC_rankL.md",
    "O_execution_times.rankL_commC_jobJ.md",
    "O_late_arrival_times.rankL_commC_jobJ.md",
    "send-counters.jobJ.rankL.txt",
    "recv-counters.jobJ.rankL.txt",
    "counts.rankL_callN.md",
    "O_backtrace_rankL_traceN.md",
};

static const char *const outdated[] = {"*timings.job*.md", "*locations_rank*_call*.md",
                                       "*backtrace_rank*_call*.md", "*-counters.job*.pid*.txt"};

static uint64_t *field_of(struct cs_profiler_file *file, char letter)
{
    return letter == 'L'   ? &file->lead
           : letter == 'C' ? &file->comm
           : letter == 'J' ? &file->job
           : letter == 'N' ? &file->number
                           : NULL;
}

struct cs_path cs_profiler_path(const char *folder, const struct cs_profiler_file *file)
{
    struct cs_profiler_file fields = *file;
    char name[160], *to = name;
    for (const char *letter = templates[file->kind]; *letter; letter++) {
        const uint64_t *field = field_of(&fields, *letter);
        const size_t room = sizeof name - (size_t)(to - name);
        if (field)
            to += snprintf(to, room, "%" PRIu64, *field);
        else if (*letter == 'O')
            to += snprintf(to, room, "%s", cs_ops[cs_profiler_ops[file->op]].name);
        else
            *to++ = *letter;
    }
    return cs_path("%s/%.*s", folder, (int)(to - name), name);
}

static bool scan_op(const char **name, uint32_t *op)
{
    for (*op = 0; *op < CS_PROFILER_OPS; ++*op) {
        const char *word = cs_ops[cs_profiler_ops[*op]].name;
        if (strncmp(*name, word, strlen(word)) == 0) {
            *name += strlen(word);
            return true;
        }
    }
    return false;
}

static bool matches(const char *name, struct cs_profiler_file *file)
{
    for (const char *letter = templates[file->kind]; *letter; letter++) {
        uint64_t *field = field_of(file, *letter);
        if (field            ? !isdigit((unsigned char)*name) || !cs_scan_number(&name, field)
            : *letter == 'O' ? !scan_op(&name, &file->op)
                             : *name++ != *letter)
            return false;
    }
    return !*name;
}

static bool add_file(struct cs_profiler_files *files, const char *name)
{
    for (enum cs_profiler_kind kind = 0; kind < CS_PROFILER_KINDS; kind++) {
        struct cs_profiler_file file = {.kind = kind};
        if (matches(name, &file))
            return CS_PUSH(*files, file);
    }
    for (size_t i = 0; i < CS_COUNT(outdated); i++)
        files->outdated += fnmatch(outdated[i], name, 0) == 0;
    return true;
}

static int compare_files(const void *left, const void *right)
{
    const struct cs_profiler_file *a = left, *b = right;
    return CS_ORDER(a->kind, b->kind)   ?: CS_ORDER(a->op, b->op)
           ?: CS_ORDER(a->lead, b->lead) ?: CS_ORDER(a->comm, b->comm)
           ?: CS_ORDER(a->job, b->job)   ?: CS_ORDER(a->number, b->number);
}

int cs_profiler_list(const char *folder, struct cs_profiler_files *files, struct cs_error *err)
{
    *files = (struct cs_profiler_files){0};
    DIR *listing = opendir(folder);
    if (!listing)
        return cs_fail_errno(err, folder);
    bool good = true;
    for (const struct dirent *entry; good && (entry = readdir(listing));)
        good = add_file(files, entry->d_name);
    closedir(listing);
    CS_SORT(*files, compare_files);
    return good ? 0 : cs_fail_memory(err);
}
