#pragma once

// Forwarding header: version 1 had these declarations here.
#include "tandem/metrics/metrics_writer.hpp"
