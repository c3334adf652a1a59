/* Adds the headers that CUPTI's older releases lack. */

#if __has_include(<cupti_sass_metrics.h>)
#include <cupti_sass_metrics.h>
#endif

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#endif
