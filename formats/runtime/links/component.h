/* How every Open MPI component begins under version 2.1 of its component architecture. This is the
 * interface to its plugins, so it needs none of the internal headers. */
#ifndef CS_LINKS_COMPONENT_H
#define CS_LINKS_COMPONENT_H

#include <stdbool.h>
#include <string.h>

struct cs_component {
    int architecture[3];
    char project[16];
    int project_version[3];
    char framework[32];
    int framework_version[3];
    char name[64];
    int version[3];
    int (*open)(void);
};

/* Returns the component's name. Returns "" if it is NULL or belongs to another architecture or
 * framework, and then the caller must read nothing else of it. */
static inline const char *cs_component_name(const struct cs_component *component,
                                            const char *framework)
{
    const bool known = component && component->architecture[0] == 2 &&
                       component->architecture[1] == 1 && !strcmp(component->framework, framework);
    return known ? component->name : "";
}

#endif
