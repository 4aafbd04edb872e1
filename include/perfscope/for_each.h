/** @file
 * Loops over the library's lists.
 *
 * A list has a call that gives the item at an index, or NULL past the end; a call whose name ends in
 * `_count`, which gives 0 for a NULL handle; and a macro here. You declare the loop's variable:
 *
 *     const psc_value *value;
 *     psc_result_for_each (value, result)
 *         printf("%s %g\n", value->name, value->value);
 *
 * `break` and `continue` work as in any loop. The arguments are evaluated once for each item.
 */
#ifndef PERFSCOPE_FOR_EACH_H
#define PERFSCOPE_FOR_EACH_H

#include <stddef.h>

/** Sets `item` to `at(..., 0)`, `at(..., 1)` and so on, until that is NULL. */
#define PSC_FOR_EACH(item, at, ...) \
    for (size_t psc_index_of_##item = 0; ((item) = at(__VA_ARGS__, psc_index_of_##item)) != NULL; \
         psc_index_of_##item++)

#define psc_result_for_each(item, result) PSC_FOR_EACH(item, psc_result_at, result)
#define psc_result_for_each_part(item, result) PSC_FOR_EACH(item, psc_result_part, result)
#define psc_result_for_each_warning(item, result) PSC_FOR_EACH(item, psc_result_warning, result)
#define psc_listing_for_each(item, listing) PSC_FOR_EACH(item, psc_listing_at, listing)
#define psc_checkup_for_each(item, checkup) PSC_FOR_EACH(item, psc_checkup_at, checkup)
#define psc_region_report_for_each(item, report) PSC_FOR_EACH(item, psc_region_report_at, report)
#define psc_region_report_for_each_warning(item, report) PSC_FOR_EACH(item, psc_region_report_warning, report)
#define psc_region_for_each_value(item, region) PSC_FOR_EACH(item, psc_region_value_at, region)
#define psc_region_for_each_thread(item, region) PSC_FOR_EACH(item, psc_region_thread_at, region)
#define psc_sampler_for_each_source(item, sampler) PSC_FOR_EACH(item, psc_sampler_source, sampler)
#define psc_sampler_for_each_warning(item, sampler) PSC_FOR_EACH(item, psc_sampler_warning, sampler)
#define psc_tracer_for_each_warning(item, tracer) PSC_FOR_EACH(item, psc_tracer_warning, tracer)
#define psc_recording_for_each_event(item, recording) PSC_FOR_EACH(item, psc_recording_event, recording)
#define psc_recording_for_each_warning(item, recording) PSC_FOR_EACH(item, psc_recording_warning, recording)
#define psc_recording_for_each_remark(item, recording) PSC_FOR_EACH(item, psc_recording_remark, recording)
#define psc_symbols_for_each_warning(item, symbols) PSC_FOR_EACH(item, psc_symbols_warning, symbols)
#define psc_profile_for_each_event(item, profile) PSC_FOR_EACH(item, psc_profile_event_at, profile)
#define psc_profile_for_each_function(item, profile, event) \
    PSC_FOR_EACH(item, psc_profile_function, profile, event)
#define psc_profile_for_each_warning(item, profile) PSC_FOR_EACH(item, psc_profile_warning, profile)
#define psc_annotation_for_each_warning(item, annotation) \
    PSC_FOR_EACH(item, psc_annotation_warning, annotation)
#define psc_type_for_each_member(item, type) PSC_FOR_EACH(item, psc_type_member, type)
#define psc_memory_report_for_each_type(item, report) PSC_FOR_EACH(item, psc_memory_report_type, report)
#define psc_memory_report_for_each_advice(item, report) PSC_FOR_EACH(item, psc_memory_report_advice, report)
#define psc_memory_report_for_each_unplaced(item, report) \
    PSC_FOR_EACH(item, psc_memory_report_unplaced, report)
#define psc_memory_report_for_each_shared_line(item, report) \
    PSC_FOR_EACH(item, psc_memory_report_shared_line, report)
#define psc_memory_report_for_each_warning(item, report) PSC_FOR_EACH(item, psc_memory_report_warning, report)
#define psc_type_usage_for_each_field(item, type) PSC_FOR_EACH(item, psc_type_usage_field, type)
#define psc_type_usage_for_each_instance(item, type) PSC_FOR_EACH(item, psc_type_usage_instance, type)
#define psc_field_for_each_function(item, field) PSC_FOR_EACH(item, psc_field_function_at, field)
#define psc_field_for_each_source(item, field) PSC_FOR_EACH(item, psc_field_source, field)
#define psc_shared_line_for_each_access(item, line) PSC_FOR_EACH(item, psc_shared_line_access, line)
#define psc_comparison_for_each_row(item, comparison) PSC_FOR_EACH(item, psc_comparison_row, comparison)
#define psc_comparison_for_each_warning(item, comparison) \
    PSC_FOR_EACH(item, psc_comparison_warning, comparison)

/** Each record in time order. Afterwards, psc_cursor_error() says whether that was all of them. */
#define psc_cursor_for_each(item, cursor) while (((item) = psc_cursor_next(cursor)) != NULL)

#endif
