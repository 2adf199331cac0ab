sensor: src/main.cpp src/moving_average.h src/ring_buffer.h
	g++ -std=c++17 -Wall $< -o $@
