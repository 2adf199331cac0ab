CXXFLAGS = -std=c++17 -Wall -MMD -MP
OBJECTS = build/main.o build/price.o

build/till: $(OBJECTS)
	$(CXX) $^ -o $@

build/%.o: src/%.cpp | build
	$(CXX) $(CXXFLAGS) -c $< -o $@

build:
	mkdir -p $@

-include $(OBJECTS:.o=.d)
