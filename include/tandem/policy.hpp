#pragma once

// All that running a trained policy takes. Link tandem::policy. This header also compiles without
// exceptions and without RTTI.

#include "tandem/platform/detail/standard.hpp"

// The standard library's own headers do not survive these two macros of <windows.h>.
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include "tandem/policy/policy.hpp"

#pragma pop_macro("max")
#pragma pop_macro("min")
