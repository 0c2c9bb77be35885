/** Annotated, so that the two jars of this package get differing package-info classes. */
@Author("left")
package notes;
