/** Annotated, so that the two jars of this package get differing package-info classes. */
@Author("right")
package notes;
