#pragma once

// Forwarding header: version 1 had these declarations here.
#include "tandem/config/registry.hpp"
