#pragma once

// Everything, with the torch backend and LibTorch itself. Link tandem::torch. Without modules of
// your own, <tandem/tandem.hpp> and <tandem/torch/network.hpp> compile several times faster.

// Qt defines `slots`, and LibTorch has a function of that name.
#pragma push_macro("slots")
#undef slots
#include <torch/torch.h>
#pragma pop_macro("slots")

#include "tandem/tandem.hpp"
// After it, which keeps a host's macros away from the headers that both include.
#include "tandem/config/detail/torch_agents.hpp"
#include "tandem/torch/module.hpp"
