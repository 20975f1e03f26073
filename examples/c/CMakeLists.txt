cmake_minimum_required(VERSION 3.25)
project(Dequantize LANGUAGES C)

find_package(QViewC 0.1 REQUIRED CONFIG)
add_executable(dequantize dequantize.c)
target_link_libraries(dequantize PRIVATE QView::QView)
