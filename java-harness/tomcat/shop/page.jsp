<%@ page session="false" %>items <%= new com.acme.Basket().add() %>
