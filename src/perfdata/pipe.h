/* Between stream.c and pipe.c. */
#ifndef PSC_PERFDATA_PIPE_H
#define PSC_PERFDATA_PIPE_H

#include "perfdata/perfdata.h"

/* psc_perfdata_pipe() for a descriptor, of which it keeps a copy. */
int psc_perfdata_pipe_to(struct psc_builder *builder, int fd, const struct psc_perfdata_options *options);

#endif
