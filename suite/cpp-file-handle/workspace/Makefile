logger: src/main.cpp src/file.h src/log_set.h
	g++ -std=c++17 -Wall $< -o $@
