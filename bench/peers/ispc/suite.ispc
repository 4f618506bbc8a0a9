// The suite, ported line by line. A barrier becomes the end of a `foreach`, what is the same for a gang is
// marked `uniform`, and nothing is bounds-checked.

#include "prelude.isph"

#include "applied.isph"
#include "ordinary.isph"
#include "set_aside.isph"
#include "tutorials.isph"
