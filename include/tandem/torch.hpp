#pragma once

// Everything, with the torch backend and LibTorch itself. Link tandem::torch. Without modules of
// your own, <tandem/tandem.hpp> and <tandem/torch/network.hpp> compile several times faster.

#include <torch/torch.h>

#include "tandem/tandem.hpp"
// After it, which keeps a host's macros away from the headers that both include.
#include "tandem/config/detail/torch_agents.hpp"
#include "tandem/torch/module.hpp"
