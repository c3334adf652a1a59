/* What headers may ask of the compiler. The answers do not depend on which libclang is loaded. */
#undef __building_module
#undef __has_constexpr_builtin
#undef __has_embed
#undef __is_identifier
#undef __is_target_arch
#undef __is_target_environment
#undef __is_target_os
#undef __is_target_variant_environment
#undef __is_target_variant_os
#undef __is_target_vendor
#define __has_attribute(name) __cybind_has_##name
#define __has_builtin(name) __cybind_has_##name
#define __has_c_attribute(name) 0
#define __has_cpp_attribute(name) 0
#define __has_declspec_attribute(name) 0
#define __has_extension(name) 0
#define __has_feature(name) 0
#define __has_warning(name) 0
