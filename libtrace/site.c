#include "libtrace/site.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>

/* Room for the frames above the caller's: collscope's, and at times those of MPI's Fortran layer,
 * of MPI_Finalize or of another tool. */
enum { USUAL_OWN_FRAMES = 6, MOST_OWN_FRAMES = 32 };

static int (*unwind)(void **addresses, int most) = backtrace;

void cs_sites_open(void)
{
    /* Linking libunwind would replace the unwinder that the application's exceptions use. */
    void *library = cs_capture.settings.stack > 1 ? dlopen("libunwind.so.8", RTLD_NOW) : NULL;
    void *faster = library ? dlsym(library, "unw_backtrace") : NULL;
    if (faster)
        *(void **)&unwind = faster;
    else if (cs_capture.settings.stack > 1 && cs_capture.rank == 0)
        cs_note("libunwind.so.8 (package libunwind8) is missing, so --stack will be slow");
}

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

static uint32_t tell_site(void *const *addresses, uint32_t depth)
{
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
    uint32_t site = CS_NONE;
    struct cs_stream *facts = cs_facts_lock();
    if (facts) {
        cs_tell_site(facts, frames, depth);
        site = count++;
        cs_facts_unlock();
    }
    cs_buf_free(&texts);
    return site;
}

/* Gives `count` if the address is not there. */
static int place_of(const void *address, void *const *stack, int count)
{
    int place = 0;
    while (place < count && stack[place] != address)
        place++;
    return place;
}

uint32_t cs_site_slowly(struct cs_thread *thread, void *caller)
{
    void *stack[CS_MAX_DEPTH + MOST_OWN_FRAMES];
    void *const *addresses = &caller;
    uint32_t depth = 1;
    uint64_t key = (uintptr_t)caller;
    if (!caller)
        return CS_NONE;
    if (cs_capture.settings.stack > 1) {
        const int wanted = (int)cs_capture.settings.stack;
        int found = unwind(stack, wanted + USUAL_OWN_FRAMES);
        int first = place_of(caller, stack, found);
        if (first > USUAL_OWN_FRAMES && found == wanted + USUAL_OWN_FRAMES) {
            found = unwind(stack, wanted + MOST_OWN_FRAMES);
            first = place_of(caller, stack, found);
        }
        if (first < found) {
            addresses = &stack[first];
            depth = (uint32_t)CS_MIN(found - first, wanted);
        }
        key = cs_hash(addresses, depth * sizeof *addresses, 0);
    }
    const uint64_t *known = cs_map_find(&thread->sites, key);
    if (known)
        return (uint32_t)*known;
    const int saved_errno = errno;
    const uint32_t site = tell_site(addresses, depth);
    if (!cs_map_add(&thread->sites, key, site))
        cs_capture_give_up("out of memory");
    errno = saved_errno;
    return site;
}
