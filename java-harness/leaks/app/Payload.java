package app;

/** An ordinary object of the application. Through its class, it holds the loader. */
final class Payload {}
