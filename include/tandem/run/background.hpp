#pragma once

// Forwarding header: version 1 had these declarations here.
#include "tandem/agent/background.hpp"
#include "tandem/run/callbacks.hpp"
