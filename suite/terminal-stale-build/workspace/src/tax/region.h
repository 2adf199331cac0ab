#pragma once

#include "rates.h"

constexpr int kTaxPercent = kStandardRate;
