updater: main.cpp $(wildcard src/*)
	g++ -std=c++17 -Wall -Isrc main.cpp src/*.cpp -o $@
