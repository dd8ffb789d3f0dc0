# libventuri.so
