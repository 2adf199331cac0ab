#pragma once

constexpr int kStandardRate = 20;
