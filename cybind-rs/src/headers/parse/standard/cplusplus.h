/* The predefined macros before this are those of C. */
#ifdef __cplusplus
#undef __STDC_VERSION__
#endif
