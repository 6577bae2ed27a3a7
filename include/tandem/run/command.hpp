#pragma once

// Forwarding header: version 1 had these declarations here.
#include "tandem/command/command.hpp"
