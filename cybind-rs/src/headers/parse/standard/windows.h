/* x86-64 Windows, with Microsoft's compiler. */
#define _MSC_VER 1930
#define _MSC_FULL_VER 193000000
#define _MSC_EXTENSIONS 1
#define _WIN32 1
#define _WIN64 1
#define _M_X64 100
#define _M_AMD64 100
#define __SIZEOF_LONG__ 4
#define __SIZEOF_WCHAR_T__ 2
#define __LONG_MAX__ 2147483647L
#define __INT64_TYPE__ long long
#define __WCHAR_TYPE__ unsigned short
#define __INT64_C(value) value##LL
#define __UINT64_C(value) value##ULL
