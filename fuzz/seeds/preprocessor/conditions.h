#define HEADER "HLSLSupport.cginc"
#include HEADER
#include_with_pragmas <HLSLSupport.cginc>
#pragma kernel Main SIZE=4 FAST
#if defined(A) || !defined B && (1 << 3) % 5 > -1u ? 'a' : ~0 / 0
#warning first
#elif __has_include(<absent>) + __has_feature(x)
#error second
#elifdef HEADER
#else
#line 7
#endif
#ifndef C
CBUFFER_START(Name)
#endif
