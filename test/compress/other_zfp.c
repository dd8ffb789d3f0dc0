// A library with zfp's name and without its functions.
const unsigned zfp_codec_version = 0;
