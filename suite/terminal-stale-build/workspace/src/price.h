#pragma once

constexpr int kSamplePrice = 100;

int gross(int net);
