// The part of the Metal standard library that is plain source.
#pragma once
