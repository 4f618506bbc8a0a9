#include <metal_stdlib>
#include "UnityCG.cginc"
#define JOIN(a, b) a##b
JOIN(quad, _sum)(M_PI_F) is_same_v<int, T>
#if 0
'skipped " /* # */
#endif
