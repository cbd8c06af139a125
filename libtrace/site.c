#include "libtrace/site.h"

#include "formats/runtime/guest.h"
#include "formats/runtime/stack.h"
#include "libtrace/unwinder.h"

#include <elf.h>
#include <link.h>

/* Room for the frames above the caller's: collscope's, and at times those of MPI's Fortran layer,
 * of MPI_Finalize or of another tool. */
enum { USUAL_OWN_FRAMES = 10, MOST_OWN_FRAMES = 32 };

struct search {
    uintptr_t address;
    uint64_t offset;
    struct cs_buf *texts; /* gets the module's path and build id */
};

static void put_build_id(const struct dl_phdr_info *module, struct cs_buf *text)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        const size_t align = part->p_align == 8 ? 7 : 3;
        const uint8_t *at = (const uint8_t *)(module->dlpi_addr + part->p_vaddr);
        for (size_t done = 0;
             part->p_type == PT_NOTE && done + sizeof(ElfW(Nhdr)) < part->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(at + done);
            const size_t value = (done + sizeof *note + note->n_namesz + align) & ~align;
            done = (value + note->n_descsz + align) & ~align;
            if (note->n_type != NT_GNU_BUILD_ID || done > part->p_memsz + align ||
                note->n_namesz != 4 || memcmp(note + 1, "GNU", 4) != 0)
                continue;
            for (size_t i = 0; i < note->n_descsz; i++)
                cs_buf_printf(text, "%02x", at[value + i]);
            return;
        }
    }
}

static int search_module(struct dl_phdr_info *module, CS_UNUSED size_t size, void *data)
{
    struct search *search = data;
    const uintptr_t offset = search->address - module->dlpi_addr;
    bool inside = false;
    for (size_t i = 0; i < module->dlpi_phnum && !inside; i++)
        inside = module->dlpi_phdr[i].p_type == PT_LOAD &&
                 offset - 1 - module->dlpi_phdr[i].p_vaddr < module->dlpi_phdr[i].p_memsz;
    if (!inside)
        return 0;
    char path[PATH_MAX];
    const char *name = module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe";
    search->offset = offset;
    cs_put_text(search->texts, name[0] == '/' && module->dlpi_name[0] ? name
                               : realpath(name, path)                 ? path
                                                                      : name);
    put_build_id(module, search->texts);
    return 1;
}

struct lookup {
    struct cs_thread *thread;
    void *const *addresses; /* at first only the caller's */
    uint32_t depth, site;
    uint64_t key;
};

static void add_site(void *data)
{
    struct lookup *lookup = data;
    void *const *addresses = lookup->addresses;
    const uint32_t depth = lookup->depth;
    static uint32_t count; /* guarded by the lock of the process's journal */
    struct cs_frame frames[CS_MAX_DEPTH];
    struct cs_buf texts = {0};
    for (uint32_t i = 0; i < depth; i++) {
        struct search search = {(uintptr_t)addresses[i], (uintptr_t)addresses[i], &texts};
        if (!dl_iterate_phdr(search_module, &search))
            cs_put_text(&texts, "");
        cs_put_text(&texts, ""); /* ends the build id */
        frames[i] = (struct cs_frame){.offset = search.offset};
    }
    struct cs_cursor in = cs_cursor_of(&texts);
    for (uint32_t i = 0; i < depth; i++) {
        frames[i].module = cs_get_text(&in);
        frames[i].build_id = cs_get_text(&in);
    }
    struct cs_stream *facts = cs_facts_lock();
    if (facts) {
        cs_tell_site(facts, frames, depth);
        lookup->site = count++;
        cs_facts_unlock();
    }
    cs_buf_free(&texts);
    if (!cs_map_add(&lookup->thread->sites, lookup->key, lookup->site))
        cs_capture_give_up("out of memory");
}

/* Gives `count` if the address is not there. */
static int place_of(const void *address, void *const *stack, int count)
{
    int place = 0;
    while (place < count && stack[place] != address)
        place++;
    return place;
}

static void find_stack(void *data)
{
    struct lookup *lookup = data;
    void *stack[CS_MAX_DEPTH + MOST_OWN_FRAMES];
    const void *caller = lookup->addresses[0];
    const int wanted = (int)cs_capture.settings.stack;
    int found = cs_unwind(stack, wanted + USUAL_OWN_FRAMES);
    int first = place_of(caller, stack, found);
    if (first > USUAL_OWN_FRAMES && found == wanted + USUAL_OWN_FRAMES) {
        found = cs_unwind(stack, wanted + MOST_OWN_FRAMES);
        first = place_of(caller, stack, found);
    }
    struct lookup whole = *lookup;
    if (first < found) {
        whole.addresses = &stack[first];
        whole.depth = (uint32_t)CS_MIN(found - first, wanted);
    }
    whole.key = cs_hash(whole.addresses, whole.depth * sizeof *whole.addresses, 0);
    const uint64_t *known = cs_map_find(&whole.thread->sites, whole.key);
    if (!known)
        cs_guest_run(add_site, &whole);
    lookup->site = known ? (uint32_t)*known : whole.site;
}

uint32_t cs_site_slowly(struct cs_thread *thread, void *caller)
{
    struct lookup lookup = {thread, &caller, 1, CS_NONE, (uintptr_t)caller};
    if (caller && cs_capture.settings.stack > 1)
        cs_stack_run(find_stack, &lookup);
    else if (caller)
        cs_guest_run(add_site, &lookup);
    return lookup.site;
}
