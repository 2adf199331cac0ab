#include "price.h"

#include "tax/region.h"

int gross(int net) { return net + net * kTaxPercent / 100; }
