/* Lets libclang read what headers write for gcc. It follows the system compiler's predefined macros. */
#ifdef __cybind_lacks_attribute
#undef __has_attribute
#endif
#ifdef __cybind_lacks_builtin
#undef __has_builtin
#endif
#ifdef __cybind_lacks_declspec_attribute
#undef __has_declspec_attribute
#endif
#ifdef __cybind_lacks_extension
#undef __has_extension
#endif
#ifdef __cybind_lacks_feature
#undef __has_feature
#endif
#ifdef __cybind_lacks_warning
#undef __has_warning
#endif

#if __GNUC__ >= 7 && !defined __clang__
#ifndef __cplusplus
#define _Float32 float
#define _Float32x double
#define _Float64 double
#define _Float64x long double
#define _Float128 __float128
#endif
#define __float80 long double
#define __builtin_sysv_va_list __builtin_va_list
/* gcc 11 lets the attribute name the function that frees. */
#define __malloc__(...) __malloc__
#endif
