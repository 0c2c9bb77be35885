<application xmlns="https://jakarta.ee/xml/ns/jakartaee" version="10">
    <module>
        <web>
            <web-uri>till.war</web-uri>
            <context-root>till</context-root>
        </web>
    </module>
    <module>
        <ejb>orders.jar</ejb>
    </module>
</application>
