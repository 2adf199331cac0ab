CXXFLAGS = -std=c++17 -Wall
OBJECTS = build/main.o

build/till: $(OBJECTS)
	$(CXX) $^ -o $@

build/%.o: src/%.cpp
	$(CXX) $(CXXFLAGS) -c $< -o $@
