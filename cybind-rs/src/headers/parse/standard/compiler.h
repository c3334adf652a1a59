/* What every built-in compiler predefines. */
#define __STDC__ 1
#define __STDC_VERSION__ 201112L
#define __STDC_HOSTED__ 1
#define __CHAR_BIT__ 8
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __INT_MAX__ 2147483647
#define __LONG_LONG_MAX__ 9223372036854775807LL
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __SIZE_TYPE__ unsigned __INT64_TYPE__
#define __PTRDIFF_TYPE__ __INT64_TYPE__
#define __INTPTR_TYPE__ __INT64_TYPE__
#define __UINTPTR_TYPE__ __SIZE_TYPE__

#define __cybind_has_aligned 1
#define __cybind_has___aligned__ 1
#define __cybind_has_deprecated 1
#define __cybind_has___deprecated__ 1
#define __cybind_has_packed 1
#define __cybind_has___packed__ 1
