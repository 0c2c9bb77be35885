package com.acme;

import java.io.IOException;
import javax.servlet.annotation.WebServlet;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

/** `/run?action=A&argument=B` passes both to {@link Till}. */
@WebServlet("/run")
public final class TillServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.getWriter().println(Till.run(request.getParameter("action"), request.getParameter("argument")));
    }
}
