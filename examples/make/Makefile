# An ordinary Make project, which knows nothing of Perch:
#
#   make CC="perch cc"
#   ./edges 2000

CFLAGS ?= -O2 -g -Wall

edges: main.o libimage.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

libimage.a: image.o filters.o
	$(AR) rcs $@ $^

%.o: %.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -c $< -o $@

clean:
	$(RM) edges libimage.a *.o *.d

.PHONY: clean

-include *.d
