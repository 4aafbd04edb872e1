/* A recording as CSV. */
#ifndef PSC_EXPORT_SAMPLE_CSV_H
#define PSC_EXPORT_SAMPLE_CSV_H

#include <perfscope/recording.h>

/* `output` has been through psc_output_read(). */
int psc_csv_write(const psc_recording *recording, FILE *out, const psc_output *output);

#endif
