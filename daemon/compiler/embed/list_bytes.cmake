file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${digits}")
file(WRITE ${OUTPUT} "${bytes}")
