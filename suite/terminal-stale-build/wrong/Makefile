CXXFLAGS = -std=c++17 -Wall
OBJECTS = build/main.o build/price.o

build/till: $(OBJECTS)
	$(CXX) $^ -o $@

build/%.o: src/%.cpp $(wildcard src/*.h) | build
	$(CXX) $(CXXFLAGS) -c $< -o $@

build:
	mkdir -p $@
