cmake_minimum_required(VERSION 3.25)
project(rover LANGUAGES CXX)
find_package(tandem REQUIRED)

add_executable(rover train.cpp)
target_link_libraries(rover PRIVATE tandem::tandem)

add_executable(drive drive.cpp)
target_link_libraries(drive PRIVATE tandem::policy)
